"""`wikifold score`: conversations with known answers are filed in a scratch home, and code grades the pages."""
