"""The experiments of the two papers, and the memo's own system.

"The memo" is Serre, Heisele, Mukherjee and Poggio, Feature Selection for Face Detection (2000).
The other paper is Popovici and Thiran, Face Class Modeling in Eigenfaces Space.
"""
