include: _template_yaml
task: vamps_provided_synth_fa
variant: {regime: provided, split: synth_fa}
