"""The routes, by subject. They hold no rules: each calls an operation or a view, and picks a template."""
