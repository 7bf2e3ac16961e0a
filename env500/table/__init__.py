"""A person's match against agents, and the table in the browser that shows it."""
