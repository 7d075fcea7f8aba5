"""Pictures on their way into and out of a journal. `storage/pictures.py` stores them."""
