//! Files to typed rows and back.
