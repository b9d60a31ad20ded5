include: _tool_template_yaml
task: vamps_tool_synth_fa
variant: {regime: tool, split: synth_fa}
