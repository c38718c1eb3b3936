//! Times uirc-c beside its peers.
