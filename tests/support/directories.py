def read_directory_tree(directory):
    """Return the text of every file under `directory`, by relative path."""
    files = (path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory).as_posix(): path.read_bytes().decode() for path in files}


def list_file_names(directory):
    return sorted(path.name for path in directory.iterdir())
