"""An anomaly detector as one assembly function. A call reads only a few cuts and one cluster from its table."""
