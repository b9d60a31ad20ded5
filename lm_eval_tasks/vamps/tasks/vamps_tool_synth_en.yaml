include: _tool_template_yaml
task: vamps_tool_synth_en
variant: {regime: tool, split: synth_en}
