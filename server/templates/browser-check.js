// Shows the shell's message if the browser lacks a feature that the page needs. It is ES5, so any browser can run it.

if (!(Array.prototype.toReversed && window.AbortSignal && AbortSignal.timeout && CSS.supports("selector(:has(a))"))) {
  document.body.className = "unsupported";
  document.getElementById("unsupported").removeAttribute("hidden");
}
