"""One model of a document, shown in a terminal, in Markdown or in LaTeX."""
