"""The report: one self-contained page, with a section for each thing that the study holds."""
