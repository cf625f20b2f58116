"""What is measured on groups: summed properties, contacts and centres of mass."""
