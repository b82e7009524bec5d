once_program(once-import LINK once::remote absl::str_format absl::strings)
