"""Reading, lexicon reduction (Roy, Mishra, Alahari and Jawahar) and word search."""
