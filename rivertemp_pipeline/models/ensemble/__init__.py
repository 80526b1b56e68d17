"""The recommended model: a partly pooled regression blended with a small recurrent network."""
