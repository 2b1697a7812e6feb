"""From a user's new files to the rows, events and targets that a book has not seen."""
