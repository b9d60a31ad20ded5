"""Who answers a call: an engine for each kind of model, and the roles that use them."""
