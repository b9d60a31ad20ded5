include: _template_yaml
task: flowverse_text_centric
variant: text_centric
doc_to_text: "{{DI}} {{IP}} {{EC1}} {{EC2}} {{only_question}}"
doc_to_image: [img_1]
