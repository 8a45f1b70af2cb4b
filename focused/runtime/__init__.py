"""One running job."""
