"""What users ask for: links, clusters, embeddings and their evaluation."""
