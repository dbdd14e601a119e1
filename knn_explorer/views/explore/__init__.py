"""The Explore page's live picture: every K is sent at once, and the browser draws them."""
