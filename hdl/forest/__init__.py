"""Decision trees and forests as comparisons, boxes and sums."""
