"""Roy, Mishra, Alahari and Jawahar, "Scene Text Recognition and Retrieval for Large Lexicons".

In the poster's order: `candidate_graph`, `crf`, `diverse`, `edit_distance`, `iterative`, and then
`recognition` or `retrieval`.
"""
