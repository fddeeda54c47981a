# @package _global_
# The published settings, which are each file's own values.
preset: paper
