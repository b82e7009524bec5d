package once.spring.test.boot3;

import once.spring.test.WebSliceCases;
import org.springframework.boot.test.autoconfigure.web.servlet.WebMvcTest;

@WebMvcTest
class WebSliceTest extends WebSliceCases {}
