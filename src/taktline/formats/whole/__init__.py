"""What the formats share that are read from whole files. Light, as the reading process loads it."""
