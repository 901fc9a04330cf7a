"""Decision trees and forests that were trained elsewhere."""
