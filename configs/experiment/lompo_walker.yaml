# @package _global_
defaults:
  - override /method: lompo
  - override /world_model: rssm_ensemble
  - override /agent: lompo
  - override /env: walker_walk
  - override /data: walker_medium_replay

experiment: lompo_walker
