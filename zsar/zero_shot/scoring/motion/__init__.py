"""Evidence that single frames cannot give: known actions, by a video model, and movements, from poses."""
