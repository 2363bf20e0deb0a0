"""Ways to reach the engine. They parse and render; a rule that lives here is misplaced."""
