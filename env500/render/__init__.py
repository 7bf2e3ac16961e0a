"""Games and views as text."""
