"""Run-length descriptors and binary codes (Gordo, Perronnin and Valveny)."""
