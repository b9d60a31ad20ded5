include: _template_yaml
task: vamps_direct_synth_fa
variant: {regime: direct, split: synth_fa}
