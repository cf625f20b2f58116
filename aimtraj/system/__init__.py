"""What is simulated: elements, boxes, molecules and their charges."""
