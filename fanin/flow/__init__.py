"""The steps from data to a bitstream. Each joins the golden models, the HDL and the tools."""
