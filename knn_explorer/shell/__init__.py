"""What surrounds every page: the frame, the sidebar, the tour, and opening a stored view."""
