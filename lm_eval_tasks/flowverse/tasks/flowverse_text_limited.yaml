include: _template_yaml
task: flowverse_text_limited
variant: text_limited
doc_to_text: "{{IP}} {{EC1}} {{EC2}} {{only_question}}"
doc_to_image: [img_1]
