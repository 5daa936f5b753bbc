"""The one door. A front end picks a `Workspace`, takes an `Index` from it, and asks that."""
