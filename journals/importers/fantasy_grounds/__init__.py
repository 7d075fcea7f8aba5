"""Reader for Fantasy Grounds' `chatlog.html`, a transcript of the GM's chat window."""
