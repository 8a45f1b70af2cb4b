"""The commands that make the files in models/. README.md here describes them."""
