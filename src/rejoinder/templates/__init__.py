"""Mining and editing templates."""
