"""Games and views as text, SVG and pixels."""
