"""What the Speed page calls each search and each kind of data."""

from knn_explorer.ui import labels

TABLE = "table"
SOURCES = {
    "even": "Generated: even",
    "clusters": "Generated: clusters",
    "words": "Generated: sparse words",
    TABLE: "The loaded table",
}
SEARCHES = labels.ALGORITHMS | {"scikit_tree": "Scikit-learn's tree"}
IN_A_SENTENCE = {
    "naive": "the plain loop",
    "brute": "brute force",
    "kd_tree": "our KD-tree",
    "scikit_tree": "scikit-learn's tree",
    "inverted": "the inverted index",
    "lsh": "LSH",
}
NEEDS = {
    "kd_tree": "dense points, since words are too many columns to split on",
    "scikit_tree": "dense numbers, with no categories to match and p of 1 or more",
    "inverted": "text or sparse data, under cosine",
    "lsh": "cosine, Mahalanobis, or Euclidean distance without categories",
}
