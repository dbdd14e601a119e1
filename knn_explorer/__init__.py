"""What the pages of KNN Explorer share."""
