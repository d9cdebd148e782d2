# product/shipping.py

# Add optional insurance to `quote_cents` in product/shipping.py, as a third parameter `insured_cents=0`. Insurance adds 1 percent of the insured value, rounded up to a whole cent, and 100 cents at least. An insured value of 0 adds nothing, and a negative one raises ValueError. The quote stays an int, and the existing prices and errors do not change.

# You may change
# product/shipping.py

# A change to any other path is rejected.

# product/shipping.py
