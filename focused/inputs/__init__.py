"""What users bring, read and checked."""
