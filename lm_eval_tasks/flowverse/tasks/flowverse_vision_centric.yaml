include: _template_yaml
task: flowverse_vision_centric
variant: vision_centric
doc_to_text: "{{IP}} {{only_question}}"
doc_to_image: [img_5]
