"""Pages by their looks: run-length descriptors, binary codes, and the search among them.

After Gordo, Perronnin and Valveny, "Large-Scale Document Image Retrieval and Classification with
Runlength Histograms and Binary Embeddings".
"""
