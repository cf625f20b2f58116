"""One module for each format that MDAnalysis reads too slowly, or wrongly in the forms that people save."""
