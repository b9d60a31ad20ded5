include: _template_yaml
task: flowverse_vision_primary
variant: vision_primary
doc_to_text: "{{only_question}}"
doc_to_image: [img_6]
