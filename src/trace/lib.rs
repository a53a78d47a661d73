//! A record of a run: its tensors, its ops and its lines.
